# These are scripts for `./dev conformance`, which needs suites from outside the repository.
collect_ignore_glob = ["*"]
