CREATE TABLE notes (
  id TEXT PRIMARY KEY,
  owner TEXT NOT NULL REFERENCES users (name),
  title TEXT NOT NULL,
  body TEXT NOT NULL
);

CREATE INDEX notes_by_owner ON notes (owner, title, id);
