-- A row for each log file. Raise `database::VERSION` with any change to what these tables hold.
CREATE TABLE logs (
    key INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE, -- from the root
    -- The file when it was read, and how far that was.
    stamp BLOB NOT NULL,
    size INTEGER NOT NULL,
    read_to INTEGER NOT NULL,
    fingerprint INTEGER, -- NULL if the next read must start from the beginning
    place TEXT NOT NULL, -- where to read on from
    -- What it holds. `id` and `header` are NULL if the header is damaged.
    id TEXT,
    header TEXT,
    parent TEXT,
    is_listed INTEGER NOT NULL,
    title TEXT,
    is_in_turn INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    view BLOB NOT NULL -- what to fold on from; last, since only an update reads it
) STRICT;
CREATE INDEX logs_by_id ON logs (id);
CREATE INDEX logs_by_parent ON logs (parent) WHERE parent IS NOT NULL;
CREATE INDEX logs_newest_first ON logs (updated_at DESC, id) WHERE is_listed;

-- Messages and titles. The upper 32 bits of `id` are the log's key.
CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;

-- The tokens of each text, under its id.
CREATE VIRTUAL TABLE grams USING fts5 (
    tokens, content = '', columnsize = 0, detail = none, tokenize = 'ascii'
);
INSERT INTO grams (grams, rank) VALUES ('secure-delete', 1);
