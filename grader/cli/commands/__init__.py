"""The subcommands of `grader`: their options and help. The work is done in the lower packages."""
