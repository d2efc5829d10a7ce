//! Finding and describing windows, with or without a window manager.

use std::collections::{HashSet, VecDeque};

use x11rb::{
    CURRENT_TIME, NONE,
    protocol::{
        res::{ClientIdMask, ClientIdSpec, ConnectionExt as _},
        xproto::{
            Atom, AtomEnum, ClientMessageEvent, ConfigureWindowAux, ConnectionExt, EventMask, InputFocus,
            MapState, StackMode, Window,
        },
    },
};

use crate::{Desktop, Result, own, picture::Area};

const POINTER_ROOT: Window = 1;
/// In units of four bytes.
const LONGEST_PROPERTY: u32 = 1024;
/// Says that a request to the window manager comes from the owner's own tools.
const FROM_PAGER: u32 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Described {
    /// The root's child: the window manager's frame, if there is one.
    pub top: Window,
    /// The program's own window inside that.
    client: Window,
    pub title: String,
    pub program: String,
    pub area: Area,
    pub is_opaque: bool,
    process: Option<u32>,
    is_notification: bool,
}

impl Described {
    /// Notifications count, since tapfirst's have buttons that answer.
    pub fn is_own(&self, terminals: &HashSet<u32>) -> bool {
        own::is_own_title(&self.title)
            || self.is_notification
            || self.process.is_some_and(|process| terminals.contains(&process))
    }
}

impl Desktop {
    /// The root's children, from the bottom up.
    pub(crate) fn shown_windows(&self) -> Result<Vec<Window>> {
        let mut windows = self.x.query_tree(self.root)?.reply()?.children;
        windows.retain(|window| self.is_shown(*window));
        Ok(windows)
    }

    pub(crate) fn is_shown(&self, window: Window) -> bool {
        let attributes = self.x.get_window_attributes(window).ok().and_then(|asked| asked.reply().ok());
        attributes.is_some_and(|attributes| attributes.map_state == MapState::VIEWABLE)
    }

    /// The root itself, if no window is there.
    pub(crate) fn window_at(&self, x: i32, y: i32) -> Result<Window> {
        let child = self.x.translate_coordinates(self.root, self.root, x as i16, y as i16)?.reply()?.child;
        Ok(if child == NONE { self.root } else { child })
    }

    pub(crate) fn window_with_keyboard(&self) -> Result<Option<Window>> {
        let mut window = self.x.get_input_focus()?.reply()?.focus;
        if window == POINTER_ROOT || window == self.root {
            window = self.x.query_pointer(self.root)?.reply()?.child;
        }
        while window != NONE {
            match self.x.query_tree(window)?.reply()?.parent {
                parent if parent == self.root => return Ok(Some(window)),
                parent => window = parent,
            }
        }
        Ok(None)
    }

    pub(crate) fn describe(&self, top: Window) -> Result<Described> {
        let client = self.client_in(top)?;
        let size = self.x.get_geometry(client)?.reply()?;
        let corner = self.x.translate_coordinates(client, self.root, 0, 0)?.reply()?;
        let text = |name| self.property(client, name).map(|bytes| text_in(&bytes));
        let title = Some(text("_NET_WM_NAME")?).filter(|title| !title.is_empty());
        let notification = self.atom("_NET_WM_WINDOW_TYPE_NOTIFICATION")?.to_ne_bytes();
        let process = ClientIdSpec { client, mask: ClientIdMask::LOCAL_CLIENT_PID };
        let processes = self.x.res_query_client_ids(&[process])?.reply()?.ids;
        Ok(Described {
            top,
            client,
            title: title.map_or_else(|| text("WM_NAME"), Ok)?,
            program: text("WM_CLASS")?.split('\0').nth(1).unwrap_or_default().into(),
            area: Area {
                x: corner.dst_x.into(),
                y: corner.dst_y.into(),
                width: size.width.into(),
                height: size.height.into(),
            },
            is_opaque: size.depth == 24,
            process: processes.first().and_then(|id| id.value.first().copied()),
            is_notification: self
                .property(client, "_NET_WM_WINDOW_TYPE")?
                .as_chunks()
                .0
                .contains(&notification),
        })
    }

    pub(crate) fn bring_forward(&self, window: &Described) -> Result<()> {
        if self.property(self.root, "_NET_ACTIVE_WINDOW")?.is_empty() {
            self.x
                .configure_window(window.client, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))?;
            self.x.set_input_focus(InputFocus::POINTER_ROOT, window.client, CURRENT_TIME)?;
        } else {
            let wish = [FROM_PAGER, CURRENT_TIME, NONE, 0, 0];
            let wish = ClientMessageEvent::new(32, window.client, self.atom("_NET_ACTIVE_WINDOW")?, wish);
            let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
            self.x.send_event(false, self.root, to_manager, wish)?;
        }
        Ok(())
    }

    fn client_in(&self, top: Window) -> Result<Window> {
        let mut pending = VecDeque::from_iter((top != self.root).then_some(top));
        while let Some(window) = pending.pop_front() {
            if !self.property(window, "WM_STATE")?.is_empty() {
                return Ok(window);
            }
            pending.extend(self.x.query_tree(window)?.reply()?.children);
        }
        Ok(top)
    }

    fn property(&self, window: Window, name: &str) -> Result<Vec<u8>> {
        let asked =
            self.x.get_property(false, window, self.atom(name)?, AtomEnum::ANY, 0, LONGEST_PROPERTY)?;
        Ok(asked.reply()?.value)
    }

    fn atom(&self, name: &str) -> Result<Atom> {
        Ok(self.x.intern_atom(false, name.as_bytes())?.reply()?.atom)
    }
}

/// Older programs write compound text, which marks where UTF-8 starts and ends.
fn text_in(property: &[u8]) -> String {
    String::from_utf8_lossy(property).replace("\x1b%G", "").replace("\x1b%@", "")
}
