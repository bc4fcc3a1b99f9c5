"""Link a catalogue's titles to Wikidata items."""
