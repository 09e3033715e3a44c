-- The browsers' logins that were signed out, each until it would have expired.
CREATE TABLE harness_sign_outs (
    login text COLLATE "C" PRIMARY KEY,
    expires_at bigint NOT NULL
);
