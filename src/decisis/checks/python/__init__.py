"""A static model of Python code: what a module binds, and where an import leads."""
