"""The manual as a site: sphinx-build -W docs site"""

project = html_title = "biodivdask"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 3
default_role, autodoc_typehints = "literal", "none"
suppress_warnings = ["misc.highlighting_failure"]  # for CSV
