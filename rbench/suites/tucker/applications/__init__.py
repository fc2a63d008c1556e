"""Tucker methods at work on real data (Chachlakis 2021, Sections 2.5.3 and 2.6.2): a module for each application."""
