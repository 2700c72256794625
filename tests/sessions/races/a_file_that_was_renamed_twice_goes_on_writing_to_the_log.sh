# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
run_python <<'END'
text = stored()
with open(LOG + ".a", "wb", buffering=0) as file:
    file.write(text)
    os.rename(LOG + ".a", LOG + ".b"); os.rename(LOG + ".b", LOG)
    os.pwrite(file.fileno(), b"ANSWER", text.index(b"answer"))
assert stored() == text.replace(b"answer", b"ANSWER", 1)
END
