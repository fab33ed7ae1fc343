"""Runs the recipe: reads each input once, stores the corpus, and passes over it with the steps."""
