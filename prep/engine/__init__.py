"""The steps of a build, as plain functions, and the scratch space where they meet."""
