-- A session, the end of its log, and its lease.
CREATE TABLE harness_sessions (
    key         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Escaped as in a folder's name.
    id          text NOT NULL UNIQUE,
    -- JSON is kept as text throughout: jsonb refuses NUL and half a surrogate pair.
    header      text NOT NULL,
    title       text,
    next_seq    bigint NOT NULL DEFAULT 0,
    last_time   bigint NOT NULL DEFAULT 0,
    in_turn     boolean NOT NULL DEFAULT false,
    -- Counts the writers. Only the newest can append.
    epoch       bigint NOT NULL DEFAULT 1,
    -- Null once the writer has let go.
    host        text,
    renewed_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    lease_ms    integer NOT NULL
) WITH (fillfactor = 70);

CREATE INDEX harness_sessions_in_turn ON harness_sessions (key) WHERE in_turn;

-- No host can renew while the server is down, so leases start afresh with it.
CREATE FUNCTION harness_is_held(session harness_sessions) RETURNS boolean LANGUAGE sql AS $$
    SELECT session.host IS NOT NULL AND clock_timestamp() <
        greatest(session.renewed_at, pg_postmaster_start_time()) + session.lease_ms * interval '1 ms'
$$;

-- A line of a log: one event, or a packed run of chunks.
CREATE TABLE harness_events (
    session     bigint NOT NULL REFERENCES harness_sessions ON DELETE CASCADE,
    first_seq   bigint NOT NULL,
    last_seq    bigint NOT NULL,
    is_chunk    boolean NOT NULL,
    line        text NOT NULL,
    PRIMARY KEY (session, last_seq)
);

-- Commands for a session's owner. A reply is set in the statement that stores its events.
CREATE TABLE harness_inbox (
    position    bigint GENERATED ALWAYS AS IDENTITY,
    id          text PRIMARY KEY,
    session     bigint NOT NULL REFERENCES harness_sessions ON DELETE CASCADE,
    command     text NOT NULL,
    body        text NOT NULL,
    resumes     boolean NOT NULL,
    posted_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    reply       text
);

CREATE INDEX harness_inbox_unanswered ON harness_inbox (position) WHERE reply IS NULL;
