"""The file formats behind `rmtsym.cli.datafiles`. Their refusals leave it to that module to name the file."""
