"""Running the course: workspaces, exercises, sliders, figures and the command line."""
