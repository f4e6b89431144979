OVERLOAD short sub_group_reduce_add(short x) { return sub_group_reduce_add((int)x); }
