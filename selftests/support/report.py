"""A benchmark's figures, by part."""
import json


def print_report(results, as_json):
    if as_json:
        print(json.dumps(results))
        return
    for part, figures in results.items():
        print(f"{part}: " + ", ".join(f"{key} {value:.2f}" for key, value in figures.items()))
