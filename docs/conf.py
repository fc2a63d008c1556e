"""Settings for `make docs`, which builds the manual into `site/`."""

import rbench

project, release = "rbench", rbench.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_member_order = "alphabetical"
autodoc_typehints = "none"
napoleon_use_ivar = True
