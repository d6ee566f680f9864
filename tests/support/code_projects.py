"""A Python package and a Rust workspace, small and full of traps for a search by text or by name."""

from textwrap import dedent

PYTHON = {
    "src/app/__init__.py": "from app.disk import load\n",
    "src/app/disk.py": '''
        import json

        LIMIT = 3


        def load(path):
            """Read it. Unlike json.load(file), this takes a path."""
            return json.load(open(path))


        def reload(path):
            return load(path)
    ''',
    "src/app/net.py": """
        def load(url):
            return url


        def fetch(url):
            return load(url)
    """,
    "src/app/events.py": """
        class Event:
            kind = "any"

            @classmethod
            def blank(cls):
                return cls()


        class Started(Event):
            pass


        class Restarted(
            Started,
        ):
            pass


        class Cache:
            def get(self, key):
                return key

            def warm(self):
                return self.get("a")


        class Queue:
            def get(self):
                return None

            def drain(self):
                return self.get()
    """,
    "src/app/main.py": """
        from . import (
            events,
            net as network,
        )
        from .disk import load as read
        from .events import Cache, Queue, Started


        def start(store: Cache):
            # load(path) is too slow here
            store.get("load(")
            return Started()


        def stop(inbox: Queue, options: dict):
            options.get("x")
            return inbox.get(), network.load("u")


        def handle(event):
            match event:
                case Started():
                    return f"{read('p')}"


        def is_start(event):
            return isinstance(event, (events.Started, int))


        async def run():
            def later():
                return handle(None)

            return later
    """,
    "tests/test_app.py": """
        from app import load
        from app.events import Started

        FIRST = [
            Started(),
        ]


        def test_load():
            assert load("p")
    """,
}

RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["core-lib", "cli"]\n',
    "core-lib/Cargo.toml": '[package]\nname = "core-lib"\n',
    "core-lib/src/lib.rs": "pub mod event;\npub mod store;\n",
    "core-lib/src/event.rs": """
        pub enum Event {
            Start { id: u8 },
            Stop,
        }

        pub struct Clock {
            ticks: u8,
        }

        impl Clock {
            pub fn new() -> Self {
                Self { ticks: 0 }
            }
        }

        pub fn parse(id: u8) -> Event {
            Event::Start { id }
        }

        pub fn is_start(event: &Event) -> bool {
            matches!(event, Event::Start { .. })
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn parses() {
                assert!(is_start(&parse(1)));
            }
        }
    """,
    "core-lib/src/store/mod.rs": """
        mod disk;

        /// Do not call parse(1) from here.
        pub trait Store {
            fn save(&self);
        }

        impl<T> Store for Vec<T> {
            fn save(&self) {}
        }
    """,
    "core-lib/src/store/disk.rs": """
        use super::Store;
        use crate::{
            event::{Clock, Event},
        };

        pub struct Disk;

        impl Disk {
            pub fn new() -> Disk {
                Disk
            }
        }

        impl Store for Disk {
            fn save(&self) {
                let _ = (Clock::new(), vec![Event::Start { id: 1 }]);
            }
        }

        fn parse(text: &str) -> usize {
            text.len()
        }

        fn size<S: Store>(_: S) -> usize {
            parse("Event::Stop")
        }
    """,
    "cli/Cargo.toml": '[package]\nname = "cli"\n',
    "cli/src/main.rs": """
        use core_lib::event::{self, Event};

        fn step(now: Event) -> Event {
            match now {
                Event::Start {
                    id: _,
                } => Event::Stop,
                Event::Stop => event::parse(2),
            }
        }

        fn main() {
            let _ = Vec::<u8>::new();
            step(Event::Stop);
        }
    """,
}


def write_project(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else (dedent(text).strip() + "\n").encode())
    return folder
