"""One module for each command, imported only when it runs.

To add a command, list its arguments in `arguments`, and write a module of its name here whose
`answer(options)` returns an `output.Answer`. `output` turns that into text and files.
"""
