"""One of each: text decoding, files and folders, child processes, HTTP and the chat client."""
