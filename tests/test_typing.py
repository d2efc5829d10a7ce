"""Text in any script arrives as it was given, in plain fields and in real editors."""

import re

import pytest
from aiohttp import web

from harness import apps
from harness.pages import TELLING, heard

CHARACTERS = ["語", "한", "ش", "שָׁ", "कि", "ษี", "e\u0301", "𠮷", "👍🏽", "👩‍👩‍👧", "🇳🇱", "ß"]
TEXT = "日本語 한국어 مرحبا بالعالم नमस्ते क्षि e\u0301 👩‍👩‍👧 𠮷"


def test_any_script_is_typed_at_once_slowly_and_key_by_key(agent, owner, site):
    names = ["whole", "slowly", "keys"]
    fields = "".join(f"<input name={name} aria-label={name} value=old>" for name in names)
    agent.open(site.page(f"<form method=post action=/messages>{fields}<button>Send</button></form>"))
    agent.type("whole", TEXT)
    agent.call("browser_type", target=agent.ref("textbox", "slowly"), text=TEXT, slowly=True)
    agent.type("keys", "")
    for character in CHARACTERS:
        agent.call("browser_press_key", key=character)
    assert "is not a key" in agent.error("browser_press_key", key="日本")
    assert TEXT in agent.outline()
    with owner.says("once"):
        agent.click("Send")
    assert [write.fields for write in site.writes] == [
        {"whole": TEXT, "slowly": TEXT, "keys": "".join(CHARACTERS)}
    ]


def test_a_composed_character_is_typing_like_any_other(world, agent, owner, site):
    stranger = world.web.site("stranger.example")
    link = stranger.page(f"{TELLING}<input autofocus oninput=tell(value)>")
    agent.open(site.page(f"<a href={link}>Away</a>"))
    agent.click("Away", role="link")
    with owner.says("deny") as cards:
        agent.call("browser_press_key", key="कि")
    assert [card["kind"] for card in cards] == ["type_on_site"]
    assert heard(stranger) == []


# Each starts with old text, and defines `text` to give the editor's own idea of what it holds.
EDITORS = {
    "contenteditable": """box.contentEditable = true; box.innerHTML = '<p>old <b>words</b></p><p>more</p>';
        text = () => box.innerText""",
    "designMode": """const inner = box.appendChild(document.createElement('iframe')).contentDocument;
        inner.write('<p>old</p>'); inner.close(); inner.designMode = 'on';
        text = () => inner.body.innerText""",
    "Quill": """const quill = new editors.Quill(box); quill.setText('old\\nwords');
        text = () => quill.getText()""",
    "ProseMirror": """const {schema, EditorState, ProseMirror} = editors;
        const doc = schema.node('doc', null,
          ['old', 'words'].map(word => schema.node('paragraph', null, schema.text(word))));
        const view = new ProseMirror(box, {state: EditorState.create({doc})});
        text = () => view.state.doc.textBetween(0, view.state.doc.content.size, '\\n', '\\n')""",
    "CodeMirror": """const view = new editors.CodeMirror({parent: box,
          doc: 'old\\n'.repeat(5000), extensions: editors.basicSetup});
        text = () => view.state.doc.toString().slice(0, 200)""",
    "TinyMCE": """box.innerHTML = 'old';
        tinymce.init({target: box, license_key: 'gpl', menubar: false, toolbar: false});
        text = () => tinymce.activeEditor.getContent({format: 'text'})""",
}


@pytest.fixture
def editors(site):
    """Serves the editors' scripts, and returns the tags that load them."""
    apps.install("editors")
    folder = apps.INSTALLED / "editors"
    tiny = folder / "node_modules/tinymce"
    for file in [folder / "editors.js", *tiny.rglob("*.min.*")]:
        site.reply(f"/{file.relative_to(folder)}", lambda file=file: web.FileResponse(file))
    return "<script src=/editors.js></script><script src=/node_modules/tinymce/tinymce.min.js></script>"


def test_real_editors_have_their_text_replaced_and_take_keys(agent, site, editors):
    for name, script in EDITORS.items():
        page = f"<button onclick=tell(text())>Show</button><div id=box></div><script>{script}</script>"
        agent.open(site.page(f"<meta charset=utf-8>{TELLING}{editors}{page}"))
        [editor] = re.findall(r'textbox.*\[ref=(\w+)\]: "old', agent.wait_for("old") + agent.outline())[:1]
        agent.call("browser_type", target=editor, text=f"{name}\n{TEXT}")
        agent.call("browser_press_key", key="!")
        agent.click("Show")
        assert re.split("\n+", heard(site)[-1].strip()) == [name, f"{TEXT}!"]
        agent.call("browser_type", target=editor, text="मित्र x", slowly=True)
        agent.click("Show")
        assert heard(site)[-1].strip() == "मित्र x", name
