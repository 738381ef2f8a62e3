from .guides import run_guide


def test_the_tutorial_prints_what_it_shows(tmp_path):
    run_guide("tutorial.md", tmp_path)
