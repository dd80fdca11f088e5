"""Files and folders, and what differs between operating systems."""
