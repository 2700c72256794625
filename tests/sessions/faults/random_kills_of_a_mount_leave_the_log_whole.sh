# needs: fuse harness python3
SESSIONFS=$(command -v sessionfs) HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE $REPOSITORY/scripts/crash --kills 36
