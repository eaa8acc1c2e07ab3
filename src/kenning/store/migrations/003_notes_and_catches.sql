-- A model's own wording of an item, and the one project that may see it.
ALTER TABLE items ADD COLUMN note TEXT NOT NULL DEFAULT '';
ALTER TABLE items ADD COLUMN note_project TEXT NOT NULL DEFAULT '';
-- What came of trying the proposed rules.
ALTER TABLE items ADD COLUMN trial TEXT NOT NULL DEFAULT '';
-- How many breaches its rules have stopped, and the newest of them as a JSON array.
ALTER TABLE items ADD COLUMN catches INTEGER NOT NULL DEFAULT 0;
ALTER TABLE items ADD COLUMN caught TEXT NOT NULL DEFAULT '[]';

ALTER TABLE extraction_queue DROP COLUMN urgent;
