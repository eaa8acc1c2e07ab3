-- Each folder that a project has lived in. See workspace/identity.py.
CREATE TABLE project_homes (
    id           INTEGER PRIMARY KEY,
    project      TEXT NOT NULL,
    path         TEXT NOT NULL,
    birth        TEXT NOT NULL,
    -- Null outside git, and empty until it is known.
    first_commit TEXT,
    arrived_at   REAL NOT NULL
);
CREATE INDEX project_homes_by_birth ON project_homes (birth);

CREATE TABLE items (
    key             INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Unique among the items that one project sees.
    id              TEXT NOT NULL,
    -- Who sees it. Each of these narrows that, unless it is empty.
    project         TEXT NOT NULL,
    agent           TEXT NOT NULL,
    session_id      TEXT REFERENCES sessions ON DELETE CASCADE,
    file            TEXT NOT NULL,
    scope           TEXT NOT NULL,
    -- False once it is superseded.
    active          INTEGER NOT NULL,
    -- The user vouched for this very text. A trusted file's items count as stated without it.
    stated          INTEGER NOT NULL,
    pinned          INTEGER NOT NULL,
    -- JSON arrays of rules.
    guards          TEXT NOT NULL,
    proposed_guards TEXT NOT NULL,
    would_replace   TEXT NOT NULL,
    about           TEXT NOT NULL,
    about_digest    TEXT NOT NULL,
    source          TEXT NOT NULL,
    origin_session  TEXT,
    origin_message  INTEGER NOT NULL,
    created_at      REAL NOT NULL,
    updated_at      REAL NOT NULL,
    used_at         REAL NOT NULL,
    uses            INTEGER NOT NULL,
    -- Of the text, without regard to case and spacing.
    digest          TEXT NOT NULL,
    word_count      INTEGER NOT NULL,
    text            TEXT NOT NULL,
    quote           TEXT NOT NULL
);
CREATE INDEX items_by_id ON items (id);
CREATE INDEX items_by_digest ON items (digest);
CREATE INDEX items_by_date ON items (project, updated_at, word_count) WHERE active;
CREATE INDEX items_pinned ON items (project, updated_at) WHERE active AND pinned;
CREATE INDEX items_guarding ON items (project) WHERE active AND guards != '[]';
CREATE INDEX items_about ON items (project) WHERE active AND about != '';
CREATE INDEX items_unconfirmed ON items (project) WHERE active AND NOT stated;
CREATE INDEX items_proposing ON items (project)
    WHERE active AND (proposed_guards != '[]' OR would_replace != '');
CREATE INDEX items_confined ON items (project)
    WHERE active AND (agent != '' OR session_id IS NOT NULL OR file != '');
CREATE INDEX items_by_session ON items (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX items_by_origin ON items (origin_session) WHERE origin_session IS NOT NULL;

CREATE TRIGGER origins_erased AFTER DELETE ON sessions BEGIN
    UPDATE items SET origin_session = NULL, origin_message = 0, quote = ''
    WHERE origin_session = old.id;
END;

-- A deleted tag keeps its row, so that no file, import or model brings it back.
CREATE TABLE tags (name TEXT PRIMARY KEY, deleted INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO tags (name) VALUES ('code-style'), ('tooling'), ('architecture'), ('domain'), ('team'),
    ('workflow'), ('debugging'), ('preference'), ('correction');

CREATE TABLE item_tags (
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    tag  TEXT NOT NULL REFERENCES tags,
    PRIMARY KEY (item, tag)
) WITHOUT ROWID;
CREATE INDEX item_tags_by_tag ON item_tags (tag);

CREATE TABLE item_links (
    source INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    target INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    type   TEXT NOT NULL,
    PRIMARY KEY (source, target, type)
) WITHOUT ROWID;
CREATE INDEX item_links_by_target ON item_links (target);

-- The rowid is items.key.
CREATE VIRTUAL TABLE item_words USING fts5 (words, tokenize = 'porter unicode61', columnsize = 0);
CREATE TRIGGER items_deleted AFTER DELETE ON items BEGIN
    DELETE FROM item_words WHERE rowid = old.key;
END;

-- Ids only grow, so a search index in memory reads just the new rows.
CREATE TABLE item_vectors (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    item   INTEGER NOT NULL UNIQUE REFERENCES items ON DELETE CASCADE,
    vector BLOB NOT NULL
);

-- Counts changes to items and links.
CREATE TABLE knowledge_version (version INTEGER NOT NULL);
INSERT INTO knowledge_version VALUES (0);

-- What each Markdown file held when it was last indexed.
CREATE TABLE knowledge_files (
    project  TEXT NOT NULL,
    file     TEXT NOT NULL,
    stamp    TEXT NOT NULL,
    problems TEXT NOT NULL,
    PRIMARY KEY (project, file)
) WITHOUT ROWID;

-- Hashes of the lines that the user shared or confirmed, to know them after a change of branch.
CREATE TABLE vouched_lines (
    project TEXT NOT NULL,
    digest  TEXT NOT NULL,
    PRIMARY KEY (project, digest)
) WITHOUT ROWID;

-- What was forgotten or replaced, as hashes of its words: enough to know it again, not to read it.
CREATE TABLE retractions (
    project    TEXT NOT NULL,
    text_marks TEXT NOT NULL,
    quote_marks TEXT NOT NULL,
    created_at REAL NOT NULL
);
CREATE INDEX retractions_by_date ON retractions (project, created_at);

-- Items that were learned when nobody was there to see it.
CREATE TABLE unannounced_items (item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE);

CREATE TABLE extraction_queue (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    project    TEXT NOT NULL,
    -- The only one that may be sent this message again.
    provider   TEXT NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    message    INTEGER NOT NULL,
    agent      TEXT NOT NULL,
    -- Whether it reads as a correction or a preference. Null until that has been looked at.
    urgent     INTEGER,
    attempts   INTEGER NOT NULL,
    created_at REAL NOT NULL
);
CREATE INDEX extraction_queue_by_project ON extraction_queue (project, provider);
CREATE INDEX extraction_queue_by_session ON extraction_queue (session_id);
