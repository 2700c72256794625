add_log chat
exits 1 flock "${STORED%/*}/session.lock" sessionfs hide chat 1
has 'busy: DSH has this session open; quit DSH, or click "Release for editing" there if it has the plugin' err
