-- Hosts of schema 1 may still be running. So all that lists need is derived here, from the columns
-- that those hosts write, and none of their statements has to change.

-- Bytes that sort as the id did before it was escaped, that is, by code point.
CREATE FUNCTION harness_id_order(id text) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT string_agg(CASE
        WHEN part[1] IS NOT NULL THEN decode(part[1], 'escape')
        WHEN part[2] ~ '^00[0-7]' THEN decode(right(part[2], 2), 'hex')
        WHEN part[2] ~ '^D[89A-F]' THEN decode('81' || part[2], 'hex')
        ELSE decode('80' || part[2], 'hex')
    END, '' ORDER BY place)
    FROM regexp_matches(id, '([^~]+)|~([0-9A-F]{4})', 'g') WITH ORDINALITY AS parts (part, place)
$$;

-- Headers are read by pattern, since the JSON operators refuse NUL. The harness wrote them, with
-- its own fields first and no spaces.
--
-- An update touches no index (it is HOT) only if no indexed column changes its value. So no index
-- names next_seq or last_time, but only columns that follow them and seldom change.
ALTER TABLE harness_sessions
    ADD created_at bigint GENERATED ALWAYS AS
        (substring(header FROM ',"createdAt":([0-9]{1,18})')::bigint) STORED,
    -- As JSON.
    ADD parent text COLLATE "C" GENERATED ALWAYS AS
        (left(substring(header FROM ',"parentSession":("(?:[^"\\]|\\.)+")'), 512)) STORED,
    -- Not a subagent's.
    ADD is_listed boolean GENERATED ALWAYS AS
        (substring(header FROM ',"delegationDepth":([0-9]+)') = '0') STORED,
    ADD id_order bytea GENERATED ALWAYS AS (harness_id_order(id)) STORED,
    ADD is_active boolean GENERATED ALWAYS AS (in_turn AND host IS NOT NULL) STORED,
    -- When it was last written. While it is active, this is rounded down to about a minute.
    ADD listed_at bigint GENERATED ALWAYS AS (
        greatest(substring(header FROM ',"createdAt":([0-9]{1,18})')::bigint, last_time)
        & CASE WHEN in_turn AND host IS NOT NULL THEN -65536 ELSE -1 END
    ) STORED,
    -- harness_texts covers the events below this seq.
    ADD indexed_seq bigint NOT NULL DEFAULT 0,
    ADD is_indexed boolean GENERATED ALWAYS AS (indexed_seq = next_seq) STORED;

DROP INDEX harness_sessions_in_turn;
CREATE INDEX harness_sessions_active ON harness_sessions (listed_at DESC) WHERE is_active;
CREATE INDEX harness_sessions_newest ON harness_sessions (listed_at DESC, id_order)
    WHERE is_listed AND NOT is_active;
CREATE INDEX harness_sessions_children ON harness_sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX harness_sessions_to_index ON harness_sessions (key) WHERE is_listed AND NOT is_indexed;

CREATE INDEX harness_events_without_chunks ON harness_events (session, last_seq) WHERE NOT is_chunk;
CREATE INDEX harness_events_moves ON harness_events (session, last_seq)
    WHERE starts_with(line, '{"type":"session/moved"');

-- A cache: what the events below next_seq amount to, compressed.
CREATE TABLE harness_views (
    session     bigint PRIMARY KEY REFERENCES harness_sessions ON DELETE CASCADE,
    next_seq    bigint NOT NULL,
    view        bytea NOT NULL,
    -- Null if the session cannot be resumed.
    history     bytea
);
ALTER TABLE harness_views ALTER view SET STORAGE EXTERNAL, ALTER history SET STORAGE EXTERNAL;

-- A cache: the messages and titles that a search looks in, cut into overlapping parts.
CREATE TABLE harness_texts (
    session     bigint NOT NULL REFERENCES harness_sessions ON DELETE CASCADE,
    seq         bigint NOT NULL,
    part        integer NOT NULL,
    -- UTF-8 with its case folded. As bytes, it keeps NUL and no locale bears on it.
    folded      bytea NOT NULL,
    -- Its n-grams.
    grams       tsvector NOT NULL,
    PRIMARY KEY (session, seq, part)
);
ALTER TABLE harness_texts ALTER folded SET STORAGE MAIN, ALTER grams SET STORAGE EXTERNAL;
CREATE INDEX harness_texts_grams ON harness_texts USING gin (grams);

-- Whoever removes texts has the next search index their sessions again.
CREATE FUNCTION harness_reset_index() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('UPDATE %I.harness_sessions SET indexed_seq = 0 WHERE ', TG_TABLE_SCHEMA)
        || CASE TG_OP WHEN 'TRUNCATE' THEN 'indexed_seq <> 0'
           ELSE 'key = ANY (ARRAY(SELECT DISTINCT session FROM removed))' END;
    RETURN NULL;
END $$;
CREATE TRIGGER harness_texts_truncated AFTER TRUNCATE ON harness_texts
    EXECUTE FUNCTION harness_reset_index();
CREATE TRIGGER harness_texts_deleted AFTER DELETE ON harness_texts REFERENCING OLD TABLE AS removed
    EXECUTE FUNCTION harness_reset_index();

-- Each blob once, by its SHA-256 in hex. Whoever locks several does so in the order of the hashes.
CREATE TABLE harness_blobs (
    hash        text COLLATE "C" PRIMARY KEY,
    bytes       bytea NOT NULL
);

CREATE TABLE harness_session_blobs (
    session     bigint REFERENCES harness_sessions ON DELETE CASCADE,
    hash        text COLLATE "C" REFERENCES harness_blobs,
    PRIMARY KEY (session, hash)
);
CREATE INDEX harness_session_blobs_hash ON harness_session_blobs (hash);

-- A blob goes with the last session that has it. The second statement sees all that was committed
-- while the first waited, so neither a new user of the blob nor another deletion is missed.
CREATE FUNCTION harness_delete_unused_blobs() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    hashes text[] := ARRAY(SELECT DISTINCT hash FROM removed);
BEGIN
    EXECUTE format('SELECT FROM %I.harness_blobs WHERE hash = ANY ($1) ORDER BY hash FOR UPDATE',
        TG_TABLE_SCHEMA) USING hashes;
    EXECUTE format('DELETE FROM %1$I.harness_blobs AS blob WHERE hash = ANY ($1) AND NOT EXISTS (
        SELECT FROM %1$I.harness_session_blobs WHERE hash = blob.hash OFFSET 0
    )', TG_TABLE_SCHEMA) USING hashes;
    RETURN NULL;
END $$;
CREATE TRIGGER harness_session_blobs_deleted AFTER DELETE ON harness_session_blobs
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION harness_delete_unused_blobs();

-- The blobs of an import, until its last statement moves them. No row here is ever committed.
CREATE UNLOGGED TABLE harness_staged_blobs (LIKE harness_blobs);
ALTER TABLE harness_staged_blobs ALTER bytes SET STORAGE EXTERNAL;
