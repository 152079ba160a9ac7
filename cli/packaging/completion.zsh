#compdef ptx2hsaco
_gnu_generic
