import "./ui/theme.css";
import "./ui/ui.css";
import { render } from "preact";
import { App } from "./shell/App";
import { language } from "./words/language";

document.documentElement.lang = language;
render(<App />, document.body);
