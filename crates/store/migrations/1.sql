-- Times are Unix milliseconds. A `json` column holds the record as the API shows it.

CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;
CREATE TABLE agents (name TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;

CREATE TABLE secrets (name TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;

CREATE TABLE sealed (
    name TEXT PRIMARY KEY,
    -- The saved secret whose password or seed this is; null for a key.
    secret TEXT REFERENCES secrets,
    nonce BLOB NOT NULL,
    ciphertext BLOB NOT NULL
) STRICT;

CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    agent TEXT REFERENCES agents ON DELETE CASCADE,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE apps (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (agent, name)
) STRICT;

CREATE TABLE site_marks (
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    site TEXT NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (agent, site, mark)
) STRICT;

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    ended INTEGER,
    json TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_end ON tasks (ended);
CREATE INDEX tasks_by_routine ON tasks (json ->> 'routine') WHERE json ->> 'routine' IS NOT NULL;

-- A task's memory is one JSON text, in blocks, so that a conversation that grows rewrites only its end.
CREATE TABLE memories (
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    place INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (task, place)
) STRICT;

CREATE TABLE routines (
    name TEXT PRIMARY KEY,
    agent TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    -- The time, as text, up to which its firings have been dealt with.
    seen TEXT NOT NULL,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE cards (
    id TEXT PRIMARY KEY,
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    waiting INTEGER NOT NULL,
    -- Set once the card is answered Allow once: what a saved rule would have covered.
    once TEXT,
    json TEXT NOT NULL
) STRICT;
CREATE INDEX cards_by_task ON cards (task);
CREATE INDEX cards_waiting ON cards (waiting) WHERE waiting;
CREATE INDEX cards_once ON cards (once) WHERE once IS NOT NULL;

CREATE TABLE pictures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    mime TEXT NOT NULL,
    bytes BLOB NOT NULL
) STRICT;
CREATE INDEX pictures_by_task ON pictures (task);

CREATE TABLE journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    -- The words that find it in Activity; null for entries that are not listed there.
    activity TEXT,
    judged INTEGER NOT NULL,
    json TEXT NOT NULL
) STRICT;
CREATE INDEX journal_by_task ON journal (task, id);
CREATE INDEX journal_activity ON journal (id) WHERE activity IS NOT NULL;
CREATE INDEX journal_judged ON journal (id) WHERE judged;

-- Without an index for its length, a prefix reads every entry that has it, and not only the newest.
CREATE VIRTUAL TABLE activity_words USING fts5 (
    activity, content = journal, content_rowid = id, detail = none,
    prefix = '1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16',
    tokenize = 'unicode61 remove_diacritics 2'
);
CREATE TRIGGER activity_added AFTER INSERT ON journal WHEN new.activity IS NOT NULL BEGIN
    INSERT INTO activity_words (rowid, activity) VALUES (new.id, new.activity);
END;
CREATE TRIGGER activity_removed AFTER DELETE ON journal WHEN old.activity IS NOT NULL BEGIN
    INSERT INTO activity_words (activity_words, rowid, activity) VALUES ('delete', old.id, old.activity);
END;

-- One row for each spent permit, written before anything is sent. `id` is that of its journal entry.
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    likeness BLOB NOT NULL,
    at INTEGER NOT NULL,
    outcome TEXT
) STRICT;
CREATE INDEX attempts_by_likeness ON attempts (likeness, id);
CREATE INDEX attempts_by_task ON attempts (task);

-- One row for each model call. The cost is in millionths of a dollar, and is the worst case while under way.
CREATE TABLE spending (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    agent TEXT,
    task TEXT,
    routine TEXT,
    cost INTEGER NOT NULL,
    under_way INTEGER NOT NULL DEFAULT TRUE
) STRICT;
CREATE INDEX spending_by_time ON spending (at, agent, routine, cost, under_way);
CREATE INDEX spending_under_way ON spending (under_way) WHERE under_way;

INSERT INTO agents VALUES ('default', '{"name":"default"}');

-- Sign-in codes and tokens are kept only as hashes.
CREATE TABLE sign_in_codes (hash BLOB PRIMARY KEY, expires INTEGER NOT NULL) STRICT;

CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE push_subscriptions (
    device TEXT PRIMARY KEY REFERENCES devices ON DELETE CASCADE,
    endpoint TEXT NOT NULL UNIQUE,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE agent_tokens (
    agent TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    hash BLOB NOT NULL UNIQUE,
    json TEXT NOT NULL
) STRICT;
