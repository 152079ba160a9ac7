# Bash completion. Flags, their choices and the targets come from the compiler itself.
_ptx2hsaco() {
    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} words
    # Bash splits --flag=value into three words.
    if [[ $word == = ]]; then
        word=
    elif [[ $flag == = ]]; then
        flag=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if [[ $flag == --offload-arch || $flag == -arch ]]; then
        words="native $("$1" --list-targets | grep -o '^gfx[^ ]*')"
        mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$words" -- "${word##*,}")
        return
    elif [[ $word == -* ]]; then
        words=$("$1" --help | grep -o '^  -[^ ]*' | tr , ' ')
    elif [[ $flag == --* ]]; then
        words=$("$1" --help | grep -F -- "$flag " | grep -oE '[a-z0-9-]+(\|[a-z0-9-]+)+' | tr '|' ' ')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _ptx2hsaco ptx2hsaco
