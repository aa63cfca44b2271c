/* A list that its reader gives a meaning, or none. */
MAP(twice, 2)
