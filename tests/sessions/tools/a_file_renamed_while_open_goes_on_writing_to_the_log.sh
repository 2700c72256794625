# needs: fuse python3
add_log chat
sessionfs mount $MNT
python3 - <<'END'
import os
path = os.environ["LOG"]
with open(path + ".tmp", "wb", buffering=0) as file:
    file.write(open(path, "rb").read().replace(b"answer", b"reply"))
    os.rename(path + ".tmp", path)
    file.write(b'{"type":"my/note","ignorable":true,"seq":19,"time":1,"data":{}}\n')
END
is "$(sessionfs cat $STORED | grep -c -e my/note -e reply)" 4
