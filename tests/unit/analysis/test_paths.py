from flipwatch.analysis.paths import Paths


def test_every_windows_spelling_is_one_file():
    paths = Paths()
    spellings = ["C:/Users/Dev/app/src/Basket.py", "c:\\users\\dev\\APP\\src\\basket.py", ".\\SRC\\basket.py"]
    spellings += ["/c/Users/dev/app/src/basket.py", "\\\\?\\C:\\Users\\dev\\app\\lib\\..\\src\\basket.py"]

    assert {paths.learn(path, "c:\\Users\\dev\\app") for path in spellings} == {"src/Basket.py"}


def test_elsewhere_case_matters():
    paths = Paths()

    assert [paths.learn(path, "/app") for path in ("/app/A.py", "./a.py")] == ["A.py", "a.py"]
