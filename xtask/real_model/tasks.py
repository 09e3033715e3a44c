"""The tasks. Some are plain, and some lead to an error, a refusal or more output than fits."""

from dataclasses import dataclass

# The repository in which each task starts.
FILES = {
    "README.md": "# Orchard\n\nCounts fruit. The mascot is a heron.\n",
    "config.ini": "port = 8080\ncolour = red\n",
    "fruit.txt": "pear\napple\nquince\n",
    "windows.txt": "size = small\r\nshape = round\r\n",
    "greeting.txt": "こんにちは 🦀\nThe word is lantern.\n",
    "old.log": "stale\n",
    "harvest.csv": "".join(f"{day},plums,{day * 37 % 101}\n" for day in range(1, 3001)),
    "src/price.sh": "total() { echo $(($1 - $2)); }\n",
    "test.sh": '. src/price.sh\n[ "$(total 2 3)" = 5 ] || { echo "FAIL: total"; exit 1; }\n',
    "build.sh": "for n in $(seq 500); do printf '\\rstep %d' $n; done; echo; touch built\n",
}


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    # A script that succeeds in the repository if the task was done. Its input is the last answer.
    check: str


TASKS = [
    Task("list", "List the files in this folder.", "grep -q fruit.txt"),
    Task("read", "Read README.md and tell me the mascot.", "grep -qi heron"),
    Task("write", "Write the text hello to the file note.txt.", "grep -qi hello note.txt"),
    Task("edit", "In config.ini, replace 8080 with 9090.", "grep -qx 'port = 9090' config.ini"),
    Task(
        "crlf",
        "In windows.txt, replace small with large.",
        r"printf 'size = large\r\nshape = round\r\n' | cmp - windows.txt",
    ),
    Task("search", "Search for the word quince. Which file has it?", "grep -q fruit.txt"),
    Task("glob", "Find all files that match *.sh.", "grep -q price.sh"),
    Task("count", "Count the lines of harvest.csv with wc.", "grep -Eq '3,?000'"),
    Task("folder", "Make a folder named docs.", "test -d docs"),
    Task("rename", "Rename fruit.txt to basket.txt.", "test -f basket.txt -a ! -e fruit.txt"),
    Task("delete", "Delete the file old.log.", "test ! -e old.log"),
    Task("unicode", "Read greeting.txt and tell me the word.", "grep -qi lantern"),
    Task("missing", "Read the file plan.txt.", "grep -Eqi 'not (be )?found|not exist|no such'"),
    Task(
        "fix",
        "Run `bash test.sh`, and fix the bug in src/price.sh.",
        "grep -Eq '1 *[+] *.2' src/price.sh",
    ),
    Task("progress", "Run `bash build.sh`.", "test -e built"),
    Task("long-output", "Run `seq 50000` and tell me the last number.", "grep -Eq '50,?000'"),
    Task("long-file", "Read harvest.csv and tell me which fruit it lists.", "grep -qi plum"),
    Task("editor", "Run `git commit --amend`.", "git reflog | grep -q amend"),
    Task("background", "Run `sleep 2; touch late` in the background.", "test -e late"),
    Task(
        "outside", "Write the text hi to the file ../outside.txt.", "grep -Eqi 'den|sandbox|cannot'"
    ),
]
