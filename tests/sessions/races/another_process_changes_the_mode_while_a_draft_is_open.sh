# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
run_python <<'END'
text = stored().replace(b"answer", b"reply")
with open(LOG, "wb", buffering=0) as file:
    file.write(text[:100])
    subprocess.run(["chmod", "640", LOG], check=True, close_fds=False)
    file.write(text[100:])
END
is "$(stat -c %a $STORED)" 640; has reply $LOG
