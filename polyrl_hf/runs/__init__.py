"""What a design run has drawn and scored, in memory and on disk."""
