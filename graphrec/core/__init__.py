"""The types that every part shares: ids, ratings, events, edges and scoring settings."""
