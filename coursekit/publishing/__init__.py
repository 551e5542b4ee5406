"""Execute the teacher's notebooks, and build figures and the site from their outputs."""
