/** Every screen. A new one is a folder, a line here, and the phrases that the line names. */

import {
  Bell,
  Bot,
  CalendarClock,
  FileBadge,
  Gauge,
  Inbox,
  KeyRound,
  type LucideIcon,
  MessagesSquare,
  MonitorSmartphone,
  Plug,
  Search,
  Settings,
  ShieldCheck,
  Sparkles,
  SquarePen,
  Wallet,
} from "lucide-preact";
import type { FunctionComponent } from "preact";
import { AgentsScreen } from "../agents/AgentsScreen";
import { waitingCount } from "../api/live";
import { CertificatesScreen } from "../certificates/CertificatesScreen";
import { DevicesScreen } from "../devices/DevicesScreen";
import { HomeScreen } from "../home/HomeScreen";
import { InboxScreen } from "../inbox/InboxScreen";
import { LimitsScreen } from "../limits/LimitsScreen";
import { ModelsScreen } from "../models/ModelsScreen";
import { NotificationsScreen } from "../notifications/NotificationsScreen";
import { OutsideAgentsScreen } from "../outside-agents/OutsideAgentsScreen";
import { PermissionsScreen } from "../permissions/PermissionsScreen";
import { RoutinesScreen } from "../routines/RoutinesScreen";
import { SearchScreen } from "../search/SearchScreen";
import { SecretsScreen } from "../secrets/SecretsScreen";
import { SettingsScreen } from "../settings/SettingsScreen";
import { SpendingScreen } from "../spending/SpendingScreen";
import { TasksScreen } from "../tasks/TasksScreen";
import type { Phrase } from "../words/language";
import type { ScreenProps } from "./route";

export interface Destination {
  path: string;
  icon: LucideIcon;
  name: Phrase;
  screen: FunctionComponent<ScreenProps>;
  /** One line on what is there, for the list of settings. */
  about?: Phrase;
  badge?: { readonly value: number };
}

// biome-ignore format: a line each
export const MAIN: Destination[] = [
  { path: "", icon: SquarePen, name: "home", screen: HomeScreen },
  { path: "inbox", icon: Inbox, name: "inbox", screen: InboxScreen, badge: waitingCount },
  { path: "tasks", icon: MessagesSquare, name: "tasks", screen: TasksScreen },
  { path: "agents", icon: Bot, name: "agents", screen: AgentsScreen },
  { path: "settings", icon: Settings, name: "settings", screen: ({ rest }) => <SettingsScreen pages={SETTINGS} rest={rest} /> },
];

// biome-ignore format: a line each
const SETTINGS: Destination[] = [
  { path: "permissions", icon: ShieldCheck, name: "permissions", about: "permissions.about", screen: PermissionsScreen },
  { path: "routines", icon: CalendarClock, name: "routines", about: "routines.about", screen: RoutinesScreen },
  { path: "secrets", icon: KeyRound, name: "secrets", about: "secrets.about", screen: SecretsScreen },
  { path: "models", icon: Sparkles, name: "models", about: "models.about", screen: ModelsScreen },
  { path: "search", icon: Search, name: "search", about: "search.about", screen: SearchScreen },
  { path: "certificates", icon: FileBadge, name: "certificates", about: "certificates.about", screen: CertificatesScreen },
  { path: "spending", icon: Wallet, name: "spending", about: "spending.about", screen: SpendingScreen },
  { path: "limits", icon: Gauge, name: "limits", about: "limits.about", screen: LimitsScreen },
  { path: "outside-agents", icon: Plug, name: "outside", about: "outside.about", screen: OutsideAgentsScreen },
  { path: "devices", icon: MonitorSmartphone, name: "devices", about: "devices.about", screen: DevicesScreen },
  { path: "notifications", icon: Bell, name: "push", about: "push.about", screen: NotificationsScreen },
];
