"""The static checks of JavaScript and TypeScript."""
