"""Reading and writing text, tables, audio and Kaldi data."""
