# needs: fuse zstd
source "$PARTS/demo.sh"
demo env; has '^. sed -i ' out
