"""The whole idea, in three files. Read `value`, then `ops`, then `backward`."""
