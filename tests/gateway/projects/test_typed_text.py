"""`parseRequirements`, which reads what people type or paste into one box."""

from tests.support.projects import refusal

PARSE = "query ($text: String!) { parseRequirements(text: $text) }"
WINDOWS_ONLY = 'colorama; sys_platform == "win32"'
COMMANDS = ["pip install", "$ pip3 install -U", "!python -m pip install --user -q", "uv add"]
COMMANDS += [
    "%pip install --upgrade",
    "sudo pip3 install",
    "uv pip install",
    "Pip install",
    "py -3.12 -m pip install -qU",
]
READ = {
    **{f"{each} \"requests>=2\" 'idna'": ["requests>=2", "idna"] for each in COMMANDS},
    WINDOWS_ONLY: [WINDOWS_ONLY],
    f"pip install '{WINDOWS_ONLY}' \\\n  idna": [WINDOWS_ONLY, "idna"],
    f"{WINDOWS_ONLY}, idna": [WINDOWS_ONLY, "idna"],
    "a1; os_name in 'nt, posix' and (extra != 'b-c')": [
        "a1; os_name in 'nt, posix' and (extra != 'b-c')"
    ],
    "flask >= 3 numpy six (>=1, <2)": ["flask >= 3", "numpy", "six (>=1, <2)"],
    "numpy, pandas>=2,<3, flask[async, dotenv]": ["numpy", "pandas>=2,<3", "flask[async, dotenv]"],
    "\ufeff# Pins\r\nlib==1.0 \\\r\n  --hash=sha256:ab \\\r\n  --hash sha256:cd\r\napp # x\r\n": [
        "lib==1.0",
        "app",
    ],
    '  "requests>=2",  # HTTP\n  "colorama; sys_platform == \\"win32\\"",': [
        "requests>=2",
        WINDOWS_ONLY,
    ],
    'dependencies = [\n  "flask[async]",\n]\ndev = ["lib", "app"]': ["flask[async]", "lib", "app"],
    "pip\nversion\nlib 'install' 2to3": ["pip", "version", "lib", "install", "2to3"],
}
REFUSED = {
    "": "it has no requirement",
    "# Nothing\npip install -U": "it has no requirement",
    "lib\npip install --target out app": "line 2 has '--target'. An option",
    "-r base.txt": "'-r'. An option",
    "lib --index-url=https://me:secret@index.example": "'--index-url'. An option",
    "lib --hash app": "'--hash'. An option",
    "lib @ https://me:secret,x@files.example/a.whl": "****@files.example/a.whl'. An address",
    "git+https://me:secret@files.example/a": "****@files.example/a'. An address",
    "pip install ./app": "'./app'. A path",
    "pip install requirements.txt": "'requirements.txt'. A file",
    "lib-1.0.tar.gz": "'lib-1.0.tar.gz'. A path",
    "flask=3 lib": "'flask=3'. Not a PEP 508",
    "flask >=": "'flask >='. Not a PEP 508",
    "flask[async lib": "'flask[async'. Not a PEP 508",
    f"{WINDOWS_ONLY} idna": "idna'. Not a PEP 508",
    'lib "app': "'\"app'. Not a PEP 508",
    "[project]": "'[project]'. Not a PEP 508",
    "pip install lib && ls": "'&&'. Not a PEP 508",
    "flask and numpy": "'and'. It reads as a word",
    "conda install numpy": "'install'. It reads as a word",
    "pip show flask": "'show'. It reads as a word",
    "flask   3.0.0": "'3.0.0'. It reads as a word or a version",
    "lib " * 60_000: "line 1: The line is longer",
}


def test_lists_commands_and_lines_of_files_are_read(gateway):
    assert {text: gateway.data(PARSE, text=text)["parseRequirements"] for text in READ} == READ


def test_anything_else_is_refused_with_its_cause(gateway):
    for text, cause in REFUSED.items():
        message = refusal(gateway.ask(PARSE, text=text))
        assert cause in message
        assert "secret" not in message


def test_the_list_is_bounded(start):
    gateway = start(max_list_size=3)
    assert gateway.data(PARSE, text="lib " * 3) == {"parseRequirements": ["lib"] * 3}
    [error] = gateway.ask(PARSE, text="lib " * 4)["errors"]
    assert error["extensions"]["limit"] == "--max-list-size"
