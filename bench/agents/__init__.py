"""A language model with the `core` tools against one with a bare SQL tool, on public questions.

python -m bench.agents serve FOLDER      # until it is ended; FOLDER gets the log of calls
python bench/agents/ask.py FOLDER SIDE   # what each model runs; SIDE is core or bare
python -m bench.agents score FOLDER
"""
