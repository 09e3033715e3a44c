# The kernel that every face shares.
