CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    agent      TEXT NOT NULL,
    title      TEXT NOT NULL,
    -- Set for a delegated task, which is deleted with its parent and not listed.
    parent_id  TEXT REFERENCES sessions ON DELETE CASCADE,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL
);
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at);
CREATE INDEX sessions_by_parent ON sessions (parent_id);

CREATE TABLE entries (
    id                INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id        TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq               INTEGER NOT NULL,
    -- The role of a message, else the type of the entry.
    kind              TEXT NOT NULL,
    created_at        REAL NOT NULL,
    -- Copied out of the body for totals. Null in a fork's copies, which cost nothing.
    model             TEXT,
    tool              TEXT,
    input_tokens      INTEGER,
    output_tokens     INTEGER,
    cache_read_tokens INTEGER,
    cost              REAL,
    body              TEXT NOT NULL,
    UNIQUE (session_id, seq)
);

-- The rowid is entries.id. Filled in batches, off the path of a step.
CREATE VIRTUAL TABLE entry_text USING fts5 (text, tokenize = 'porter unicode61');
CREATE TRIGGER entries_deleted AFTER DELETE ON entries BEGIN
    DELETE FROM entry_text WHERE rowid = old.id;
END;
