"""Results for people and for CI: text, HTML, JUnit and Markdown."""
