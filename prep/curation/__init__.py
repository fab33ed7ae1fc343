"""From inputs to the cleaned corpus: reads each input once, stores it, and runs the stages."""
