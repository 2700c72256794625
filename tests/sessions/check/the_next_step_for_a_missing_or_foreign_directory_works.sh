add_log chat
mkdir project
goes_on_in_project() {
    exits 1 sessionfs check
    step=$(tail -n 1 out); tree >before
    exits 2 eval "$step"; has 'put the path' err; tree | cmp - before
    eval "${step% DIR} project" >out
    exits 0 sessionfs check
}
sessionfs move chat "$PWD/gone" >out 2>err; goes_on_in_project
sessionfs move chat 'D:\code' --platform windows >out 2>err; goes_on_in_project
