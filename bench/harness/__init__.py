"""The runner behind `./dev bench`. What it measures is listed in rows.py."""
